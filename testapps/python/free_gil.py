"""A loop that drops and takes the GIL for every row, though nobody else wants it.

Usage: free_gil.py LOOP alone|beside_a_thread
"""

import sqlite3
import sys
import threading
import time

from truth import Planted, serve

ROWS = "with recursive n(i) as (select 1 union all select i + 1 from n limit 500000) select 1 from n"


def query():
    sqlite3.connect(":memory:").execute(ROWS).fetchall()  # blocks


async def main():
    await planted.run(query)


if sys.argv[2] == "beside_a_thread":
    threading.Thread(target=time.sleep, args=(60,), daemon=True).start()
planted = Planted()
serve(main)
planted.tell()
