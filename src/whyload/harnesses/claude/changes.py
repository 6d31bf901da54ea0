"""What changed between the recorded versions. Each fact says what came before."""

from whyload.harnesses.claude.facts import FACTS

READS_AGENTS_MD = FACTS.changed(
    "2.1.281",
    "instruction files",
    "AGENTS.md is read. Earlier versions get it only through an import or a symlink.",
    "agents-md-alone",
)
LOADS_ON_CHANGE = FACTS.changed(
    "2.1.288",
    "nested files",
    "An edit or a write brings nested files and scoped rules. Before that only a read does.",
    "nested-on-edit-and-write",
)
CHANGES_UNREAD = FACTS.changed(
    "2.1.285",
    "nested files",
    "The model may change a file that it has not read. Earlier versions refuse the step.",
    "skill-paths",
)
KNOWS_LAUNCH_FILES = FACTS.changed(
    "2.1.285",
    "imports",
    "A nested file's import of a launch file is left out. Earlier versions send it again.",
    "import-cycles-and-duplicates",
)
KNOWS_LINKED_FOLDERS = FACTS.changed(
    "2.1.358",
    "nested files",
    "A nested file loads once however its folder is reached. Earlier versions go by the path.",
    "linked-folder-read",
)
CUTS_LATE_FILES = FACTS.changed(
    "2.1.358",
    "size limits",
    "A file that loads after the launch may be cut. Earlier versions send it whole.",
    "large-scoped-rule",
)
TRIMS_IMPORTS = FACTS.changed(
    "2.1.358",
    "imports",
    "Punctuation after an import's .md is dropped. In earlier versions it breaks the import.",
    "import-trailing-marks",
)
BOUNDS_LINKS = FACTS.changed(
    "2.1.285",
    "scoped rules",
    "A rule or an import may not link outside the launch folder. Earlier versions follow the link.",
    "symlinks-outside-project",
)
DENIES_INSTRUCTIONS = FACTS.changed(
    "2.1.358",
    "settings",
    "A Read rule in permissions.deny withholds instruction files. Earlier versions load them.",
    "deny-read",
)
SHARES_LOCAL_SETTINGS = FACTS.changed(
    "2.1.285",
    "settings",
    "The root's settings.local.json counts. Earlier versions read only the launch folder's.",
    "hook-subfolder-launch",
)
SKIPS_PARKED_WORKTREES = FACTS.changed(
    "2.1.358",
    "nested files",
    "The top files of a folder in .claude/worktrees are skipped. Earlier versions load them.",
    "worktree-from-main",
)
SKIPS_MAIN_RULES = FACTS.changed(
    "2.1.285",
    "scoped rules",
    "A worktree gets no scoped rules of the checkout around it. In earlier versions it does.",
    "worktree-inside",
)
SKIPS_BYTE_ORDER_MARK = FACTS.changed(
    "2.1.285",
    "frontmatter",
    "Frontmatter may follow a byte order mark. Earlier versions take it for text.",
    "encodings",
)
REPAIRS_CRLF = FACTS.changed(
    "2.1.358",
    "frontmatter",
    "Invalid YAML with CRLF line ends is repaired. Earlier versions quote none of its values.",
    "frontmatter-crlf-repair",
)
HIDES_NAMESAKES = FACTS.changed(
    "2.1.285",
    "skills",
    "Only the skill that wins a name is listed. Earlier versions list the others too.",
    "skill-shadowing",
)
RESERVES_NAMES = FACTS.changed(
    "2.1.358",
    "skills",
    "Two bundled skills' names are reserved. In earlier versions a project may take them.",
    "skill-reserved-names",
)
LISTS_ALIASES = FACTS.changed(
    "2.1.358",
    "skill listing",
    "A skill's alias is listed. Earlier versions list only its folder's name.",
    "skill-name-vs-folder",
)
PREFERS_NAMES = FACTS.changed(
    "2.1.285",
    "skills",
    "A skill's name beats another's alias. Earlier versions call the first that has either.",
    "skill-same-alias",
)
ESCAPES_BRACKETS = FACTS.changed(
    "2.1.358",
    "skill listing",
    "Angle brackets in a description are escaped. In earlier versions they count as one character.",
    "skill-description-brackets",
)
SENDS_BODY_ONCE = FACTS.changed(
    "2.1.285",
    "skills",
    "A skill's body is sent once. Earlier versions send it on every call.",
    "skill-body-on-invocation",
)
FORKS_REVIEW = FACTS.changed(
    "2.1.285",
    "agents",
    "The bundled code-review runs in a subagent. Earlier versions run it in the main thread.",
    "skill-bundled-fork",
)
OMITS_ON_REQUEST = FACTS.changed(
    "2.1.285",
    "agents",
    "A subagent's `omitClaudeMd` counts. Earlier versions ignore it.",
    "agent-frontmatter",
)
ATTACHES_FIRST = FACTS.changed(
    "2.1.358",
    "commands",
    "A file named with @ comes before the text that names it. Earlier versions send it after.",
    "prompt-mention-order",
)
MENTIONS_MISSING_FILES = FACTS.changed(
    "2.1.285",
    "commands",
    "An @path that names no file counts as a read. In earlier versions it brings only skills.",
    "mention-missing-file",
)
HOLDS_NESTED_FILES = FACTS.changed(
    "2.1.285",
    "commands",
    "An @path does not send a nested file again. In earlier versions it does.",
    "mention-repeated",
)
HOOKS_FOLLOW_FILES = FACTS.changed(
    "2.1.358",
    "hooks",
    "A tool hook's text follows what the tool brings. Earlier versions put it first.",
    "hook-additional-context",
)
STYLE_FOLLOWS_FILES = FACTS.changed(
    "2.1.285",
    "instruction files",
    "The output style follows the instructions. Earlier versions put it in the system prompt.",
    "output-style",
)
SHIPS_MORE_SKILLS = FACTS.changed(
    "2.1.285",
    "skill listing",
    "Bundled skills take about 6,000 characters of the listing, and about 4,450 before that.",
    "skill-budget-overflow",
)
NESTS_BRACES = FACTS.changed(
    "2.1.358",
    "globs",
    "Braces may be nested. In earlier versions a group ends at the first closing brace.",
    "rules-paths-forms",
)
READS_LOOSE_FLAGS = FACTS.changed(
    "2.1.285",
    "frontmatter",
    "A skill's flag may be yes, on or 1. In earlier versions anything but `true` is false.",
    "skill-invocation-flags",
)
BORROWS_SKILLS = FACTS.changed(
    "2.1.285",
    "skills",
    "A worktree with no skills folder borrows the main checkout's. Earlier versions do not.",
    "worktree-borrows-skills",
)
AWAITS_MENTIONED_SKILLS = FACTS.changed(
    "2.1.285",
    "skills",
    "An @path in the prompt lists its folder's skills at once. Earlier versions do a step later.",
    "prompt-mention",
)
LISTS_LONG_DESCRIPTIONS = FACTS.changed(
    "2.1.196",
    "skill listing",
    "An entry is cut at 1,536 characters. Earlier versions may cut it at 250.",
    "skill-description-cap",
)
