"""General knowledge of words, which a small catalog cannot supply from its own statistics."""

_ENGLISH_STOP_WORDS = """
    a about above after again against all almost already also although always am an and another any
    anyone anything are aren around as at be because been before being below between both but by
    can cannot could couldn d did didn do does doesn doing don done down during e each eg either
    else etc even ever every few for from further g had has hasn have haven having he hello her
    here hers hey hi him his how however i ie if in into is isn it its itself just ll m may me
    might more most much must my myself neither no nor not now of off often ok okay on once only
    onto or other our ours out over own per please quite rather re really s same shall she should
    shouldn since skill skills so some someone something sorry still such sure t than thank thanks
    that the their theirs them then there these they this those though through thus to too under
    until up upon us use used uses using ve very via was wasn we were weren what when where whether
    which while who whom whose why will with within without won would wouldn yeah yep yes yet you
    your yours
"""
# French, Spanish, German, Portuguese, Italian and Chinese, without accents.
_OTHER_STOP_WORDS = """
    au aux avec ce cette dans de des du en est et il je la le les merci mon ou par pas pour que qui
    sur un une vous al como con el es esta este gracias las los mi para por se una y da das dem den
    der ein eine einen danke bitte fur ich im ist mit nicht und von wenn zu zum em nao obrigado um
    uma che di grazie
    一下 一个 什么 使用 可以 如何 怎么 这个 那个 需要 谢谢 继续 好的 请帮
"""
# These count for less, and a prompt made of nothing else is chat.
_EVERYDAY_WORDS = """
    able actual actually add added agree ahead allow answer apply approach ask asked available
    awesome back bad based basic begin best better big bit bring bye call came case certain change
    check clear come complete consider continue cool correct correctly cover create current
    currently day describe detail different directly easy end enough ensure entire exact exactly
    example excellent exist existing explain far feel file find fine finish first fix follow full
    general get give given go goes going good got great guide handle happen hard help high hmm idea
    include including instead issue keep kind know large last later least leave less let lgtm like
    likely little long look lot low made main make many matter maybe mean mention mind morning move
    multiple name need needed never new next nice nope nothing number old one open option part
    people perfect pick place point possible prefer pretty problem proceed proper provide put
    question read ready real reason recommend redo related request require result retry right run
    said say second see seem set several short show side simple single small sound specific start
    step stop stuff suggest support take talk task tell thing think three time today told took try
    turn two understand undo user usual various wait walk want way week welcome well went whole
    wish work worry write wrong year
"""
# Any day of programming has these. They count in full, but one or two do not call for a skill.
_ROUTINE_WORDS = """
    application argument array block body branch broken bug build button cache checkout class clean
    close code color colour command comment configuration constant copy count data date default
    delete dependency dev diff directory documentation drop edit empty environment error extra fail
    failure field flag folder font function git header heading helper import indent indentation
    input item key latest limit line link linter list load local log loop master merge message
    method missing module null output package page parameter pass paste path port print process
    project pull readme rebuild remove replace repository rerun reset restart return row save script
    search send sentence server size sort source split src stage status string summary swap switch
    tab temp test text timeout title todo tool type typo unused update value variable version
    warning word wrap
"""
# These are as routine, but each is a task of its own: it calls for a skill that is named after it.
_CHORE_WORDS = "amend commit debug format install lint push rename revert stash summarize"
EVERYDAY, ROUTINE, CHORE, TELLING = range(4)
WORDS_BY_KIND = {CHORE: _CHORE_WORDS, ROUTINE: _ROUTINE_WORDS, EVERYDAY: _EVERYDAY_WORDS}

# These say nothing about a task, and are dropped.
STOP_WORDS = frozenset((_ENGLISH_STOP_WORDS + _OTHER_STOP_WORDS).split())
# Before these, "go" is the verb and not the language.
PARTICLES_OF_GO = frozenset({"ahead", "back", "into", "on", "over", "through", "wrong"})
# Chinese pronouns and particles, which end a word as a space would.
CHINESE_STOP_CHARACTERS = "的了吗呢吧啊我你您把和是"

# Names that would lose their meaning with their punctuation.
SYMBOL_NAMES = {
    ".NET": " dotnet",
    ".Net": " dotnet",
    "C#": "csharp ",
    "c#": "csharp ",
    "C++": "cpp ",
    "c++": "cpp ",
    "F#": "fsharp ",
}

# Short forms, and what they stand for.
ABBREVIATIONS = {
    "a11y": "accessibility",
    "app": "application",
    "apps": "application",
    "config": "configuration",
    "configs": "configuration",
    "db": "database",
    "deps": "dependency",
    "docs": "documentation",
    "env": "environment",
    "go": "golang",
    "i18n": "internationalization",
    "js": "javascript",
    "k8s": "kubernetes",
    "perf": "performance",
    "postgres": "postgresql",
    "pr": "pull request",
    "prs": "pull request",
    "repo": "repository",
    "repos": "repository",
    "ts": "typescript",
}
