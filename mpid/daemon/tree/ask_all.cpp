#include "mpid/daemon/tree/ask_all.hpp"

#include <utility>

#include "mpid/daemon/tree/job_tree.hpp"

namespace mpid {
namespace {

struct Inquiry {
  void ask(const protocol::Tree& tree) {
    for (const Branch& branch : branches_of(tree)) {
      ++open;
      calls.push_back(node.mesh.call(branch.head.name(), call_for(branch, call),
                                     std::bind_front(&Inquiry::answered, this, branch.behind)));
    }
    if (open == 0) finish.start({}, [done = std::move(done), answers = std::move(answers)] { done(answers); });
  }

  void answered(const protocol::Tree& behind, const Result<protocol::Answer>& answer) {
    --open;
    if (answer && answer->passed_on()) {
      answers.insert(answers.end(), answer->from_behind().begin(), answer->from_behind().end());
      return ask({});
    }
    if (answer) answers.push_back(*answer);
    ask(behind);
  }

  const Node& node;
  protocol::Call call;
  std::function<void(std::vector<protocol::Answer>)> done;
  Timer finish{node.loop};
  std::size_t open = 0;
  std::vector<protocol::Answer> answers;
  std::vector<Work> calls;
};

}  // namespace

Work ask_all(const Node& node, const protocol::Tree& tree, protocol::Call call,
             std::function<void(std::vector<protocol::Answer>)> done) {
  const std::shared_ptr<Inquiry> inquiry{new Inquiry{node, std::move(call), std::move(done)}};
  inquiry->ask(tree);
  return inquiry;
}

}  // namespace mpid
