// narrow_point.cpp has another Point, on purpose.
struct Point {
  long x;
};

bool is_origin(const Point& point) { return point.x == 0; }
