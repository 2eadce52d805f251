"""Machines with GPUs, as hwloc's XML. $HWLOC_XMLFILE makes a process believe that it runs on one."""

GPU, OLD_GPU = "0302 [10de:2330]", "0300 [10de:1b80]"
NO_GPUS = ["0300 [1a03:2000]", "0680 [10de:22a3]", "0403 [10de:10f0]"]  # a BMC's display, a switch, sound
SHOW_GPUS = "sh -c 'echo $MPID_RANK $MPID_NODE ${CUDA_VISIBLE_DEVICES-unset}'"


def sets(first_cpu, cpus, first_node, nodes):
    cpuset, nodeset = f"0x{(2 ** cpus - 1) << first_cpu:08x}", f"0x{(2 ** nodes - 1) << first_node:08x}"
    return f'cpuset="{cpuset}" complete_cpuset="{cpuset}" nodeset="{nodeset}" complete_nodeset="{nodeset}"'


def device(bus, kind):
    return f'<object type="PCIDev" pci_busid="0000:{bus:02x}:00.0" pci_type="{kind} [0000:0000] a1"/>'


def write_machine(path, gpus, cores=1):
    """Two packages, and a NUMA node for each number in `gpus`, with that many GPUs and `cores` cores.

    The last node's GPUs come first on the bus, so CUDA's number 0 is the furthest from CPU 0."""
    def numa_node(number):
        bus = 0x10 * (len(gpus) - number)
        own = sets(number * cores, cores, number, 1)
        cpus = "".join(f'<object type="Core" os_index="{cpu}" {sets(cpu, 1, number, 1)}>'
                       f'<object type="PU" os_index="{cpu}" {sets(cpu, 1, number, 1)}/></object>'
                       for cpu in range(number * cores, (number + 1) * cores))
        kinds = ([OLD_GPU] + [GPU] * gpus[number])[:gpus[number]] + NO_GPUS
        devices = "".join(device(bus + place, kind) for place, kind in enumerate(kinds))
        return f'<object type="Group" {own}><object type="NUMANode" os_index="{number}" {own}/>{cpus}{devices}</object>'

    each = len(gpus) // 2
    body = "".join(f'<object type="Package" {sets(first * cores, each * cores, first, each)}>'
                   f'{"".join(map(numa_node, range(first, first + each)))}</object>' for first in (0, each))
    path.write_text('<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">\n'
                    f'<object type="Machine" os_index="0" {sets(0, len(gpus) * cores, 0, len(gpus))}>{body}</object>\n'
                    '</topology>\n')
    return path


def gpus_shown(output):
    """What the ranks of SHOW_GPUS have printed, in their order: "n1:0 n1:1,2"."""
    lines = sorted((line.split() + [""] for line in output.splitlines()), key=lambda words: int(words[0]))
    return " ".join(f"{words[1]}:{words[2]}" for words in lines)
