"""A small catalog that the runtime's tests share."""

from helpers import skill

MIGRATE = "Write a database migration that adds a column to the invoices table"
SKILLS = {
    ".agents/skills/db-migrations/SKILL.md": skill(
        "db-migrations",
        "Use when writing a database migration, such as adding a column to a table.",
        "CANARY-MIGRATE Keep each migration reversible. See [more](references/more.md).\n",
    ),
    ".agents/skills/db-migrations/references/more.md": "CANARY-MORE\n",
    ".agents/skills/release/SKILL.md": skill(
        "release", "Cut a release and publish its notes.", "CANARY-RELEASE\n"
    ),
    ".agents/skills/css/SKILL.md": skill(
        "css", "Style web pages with design tokens.", "CANARY-CSS\n"
    ),
    ".agents/skills/wipe/SKILL.md": skill(
        "wipe", "Wipe the staging cluster.", "CANARY-WIPE\n", "disable-model-invocation: true\n"
    ),
}
