"""Lay a recorded run out on disk, as if it had been made there."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from helpers import cli, cli_json, write

FIXTURES = Path(__file__).parent / "fixtures"
NAMES = sorted(path.stem for path in FIXTURES.glob("*.json"))


class Run:
    def __init__(self, name, box, recorded_at=None):
        box = box.resolve()
        self.root, self.home = box / "repo", box / "home"
        text = (FIXTURES / f"{name}.json").read_text("utf-8")
        at = recorded_at or box.as_posix()
        folder = "".join(c if c.isalnum() else "-" for c in at)
        self.case = json.loads(text.replace("/box", at).replace("-box-repo", f"{folder}-repo"))
        write(box, self.case["files"] | {"repo/.git/HEAD": "ref: refs/heads/main\n"})
        logs = self.case["transcripts"]
        write(box, {f: "".join(json.dumps(r) + "\n" for r in rs) for f, rs in logs.items()})
        if self.case["tables"]:
            self.file = self._database(self.home / ".local/share/opencode/opencode.db")
        else:
            self.file = box / min(logs, key=lambda file: (file.count("/"), file))
        self.env = {"HOME": str(self.home), "USERPROFILE": str(self.home)}

    def _database(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA journal_mode = WAL")
            for table, rows in self.case["tables"].items():
                database.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
                for row in rows:
                    values = [json.dumps(v) if k == "data" else v for k, v in row.items()]
                    marks = ",".join("?" * len(values))
                    database.execute(f"INSERT INTO {table} VALUES ({marks})", values)
        return path

    def cli(self, *arguments, columns=100):
        return cli(self.root, "replay", *arguments, env=self.env, columns=columns)

    def json(self, *arguments):
        return cli_json(self.root, "replay", *arguments, env=self.env)
