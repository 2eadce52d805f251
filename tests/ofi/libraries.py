"""Where the libfabrics are."""

import re
import subprocess
from pathlib import Path


def system_library():
    return Path(subprocess.check_output(["cc", "-print-file-name=libfabric.so.1"], text=True).strip()).resolve()


def link_libfabric(prefix, folder):
    """Fills a folder for LD_LIBRARY_PATH. That of the prefix has an MPI too."""
    library = f"{prefix}/lib/libfabric.so.1"
    folder.mkdir(exist_ok=True)
    for path in [library, *re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", library], text=True))]:
        if path.startswith(prefix):
            (folder / Path(path).name).symlink_to(path)
