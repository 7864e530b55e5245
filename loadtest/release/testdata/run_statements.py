"""Runs SQL statements on the ClickHouse of whichever chdb package is on PYTHONPATH.

The makers ship other versions of the engine only as Python packages, which cannot listen on a port.
FOLDER holds statements.json and config.xml. The Nth statement's result goes to N.rows or N.error
there, and N is then printed.

Usage: run_statements.py FOLDER
"""

import json
import sys
from pathlib import Path

from chdb import session

folder = Path(sys.argv[1])
engine = session.Session(f"{folder}/data?config-file={folder}/config.xml")
for number, statement in enumerate(json.loads((folder / "statements.json").read_bytes())):
    try:
        (folder / f"{number}.rows").write_bytes(engine.query(statement, "TSVWithNamesAndTypes").bytes())
    except RuntimeError as error:
        (folder / f"{number}.error").write_text(str(error), encoding="utf-8")
    print(f"ran {number}.", flush=True)
engine.close()
