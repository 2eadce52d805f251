"""The rows of the benchmark. To add one, add a line here, and if need be a test to a program in programs/."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    ranks: int
    mode: str  # shm, tcp, or crowded: more ranks than cores
    command: str  # a program of programs/ or of the system, and its arguments
    target: float  # for our figure divided by the best peer's
    unit: str = "us"  # of the number that the program prints; "ms" times the whole job instead

    @property
    def higher_wins(self) -> bool:
        return self.unit.endswith("/s")


ROWS = [
    Row("launch true 64", 64, "crowded", "true", 1.0, "ms"),
    Row("launch hello 2", 2, "shm", "hello", 0.4, "ms"),
    Row("launch hello 64", 64, "crowded", "hello", 0.07, "ms"),
    Row("shm pingpong 8B", 2, "shm", "messages pingpong 8", 0.8),
    Row("shm pingpong 1KiB", 2, "shm", "messages pingpong 1024", 0.95),
    Row("shm pingpong 64KiB", 2, "shm", "messages pingpong 65536", 0.5),
    Row("shm bandwidth 1MiB", 2, "shm", "messages bandwidth 1048576", 1.5, "GB/s"),
    Row("shm rate 8B", 2, "shm", "messages rate 8", 1.2, "M/s"),
    Row("shm vector 64KiB", 2, "shm", "messages vector 65536", 0.9),
    Row("shm barrier", 2, "shm", "collectives barrier 0", 0.8),
    Row("shm allreduce 8B", 2, "shm", "collectives allreduce 8", 0.8),
    Row("shm allreduce 1MiB", 2, "shm", "collectives allreduce 1048576", 0.6),
    Row("shm iallreduce 8B", 2, "shm", "collectives iallreduce 8", 1.0),
    Row("shm iallreduce 1MiB", 2, "shm", "collectives iallreduce 1048576", 1.0),
    Row("shm bcast 1MiB", 2, "shm", "collectives bcast 1048576", 0.8),
    Row("shm alltoall 1KiB", 2, "shm", "collectives alltoall 1024", 0.95),
    Row("shm put 8B", 2, "shm", "one_sided put 8", 1.0),
    Row("shm get 8B", 2, "shm", "one_sided get 8", 1.0),
    Row("shm fetch-and-op", 2, "shm", "one_sided fetch_and_op 8", 1.0),
    Row("file strided 4MiB", 2, "shm", "files strided_write 4194304", 1.0, "GB/s"),
    Row("crowded allreduce 8", 8, "crowded", "collectives allreduce 8", 0.7),
    Row("crowded allreduce 64", 64, "crowded", "collectives allreduce 8", 0.3),
    Row("tcp pingpong 8B", 2, "tcp", "messages pingpong 8", 1.0),
    Row("tcp bandwidth 1MiB", 2, "tcp", "messages bandwidth 1048576", 1.0, "GB/s"),
    Row("tcp rate 8B", 2, "tcp", "messages rate 8", 1.0, "M/s"),
    Row("tcp allreduce 1MiB", 2, "tcp", "collectives allreduce 1048576", 1.0),
]
