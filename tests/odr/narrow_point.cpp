// wide_point.cpp has another Point, on purpose. This program is never run.
struct Point {
  int x;
};

bool is_origin(const Point& point);

int main() { return is_origin(Point{}) ? 0 : 1; }
