"""Writes the lists that translate between an ABI's values and the core's, which are those of the standard ABI."""

import tables


def error_codes() -> str:
    return "".join(f"{{{row['name']}, ErrorCode{{{row['standard']}}}}},\n" for row in tables.rows("constants")
                   if row["name"].startswith(("MPI_SUCCESS", "MPI_ERR_", "MPI_T_ERR_")))
