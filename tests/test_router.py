import marshal
import random
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whyload.errors import WhyloadError
from whyload.router import build_index, route
from whyload.router.analyzer import Analyzer
from whyload.router.exclusions import split_exclusions

SKILLS = [
    ("db-migrations", "Use when adding or changing a database migration", ""),
    ("release", "Cut a release: bump the version, update the changelog and tag", "Thanks! Next, go on."),
    ("sql-style", "How we write SQL queries", "Use snake_case column names."),
    ("code-review", "Review a pull request for bugs and style", "Say if it looks good."),
    ("pdf", "Extract text and tables from PDF files, fill forms, merge documents", ""),
    ("deploy", "Deploy the service to staging or production", "Continue once it is healthy."),
    ("go-style", "Conventions for Go code", "Never copy a sync.WaitGroup."),
    ("fix-issue", "Work on a ticket from the tracker", ""),
]  # fmt: skip
INDEX = build_index(SKILLS)
MIGRATION = "add a migration for the due date column"
CHAT = ["thanks, go on", "Go ahead", "go", "ok, continue", "looks good, next", "yes", "2", "", "👍"]


def offered(index, query):
    routing = route(index, query)
    return [*filter(None, [routing.inline]), *routing.hints]


def fillers(count):
    chance = random.Random(0)
    words = ["".join(chance.choices("bdgklmnpruvaeio", k=7)) for _ in range(3000)]
    words += ["add", "column", "date", "next", "thanks"] * 10
    return [(f"filler{n}", " ".join(chance.choices(words, k=12)), "") for n in range(count)]


@pytest.mark.parametrize(
    ("query", "skill"),
    [
        (MIGRATION, "db-migrations"),
        ("can you review my PR?", "code-review"),
        ("merge these two PDFs", "pdf"),
        ("deploying to staging", "deploy"),
        ("fix issue 12", "fix-issue"),
        ("what are our golang conventions?", "go-style"),
    ],
)
def test_a_short_prompt_inlines_a_terse_skill(query, skill):
    assert route(INDEX, query).inline == skill


@pytest.mark.parametrize("size", [1, 3, 100, 5000])
def test_confidence_holds_at_any_catalog_size(size):
    index = build_index([*SKILLS[:3], *fillers(size - 3)][:size])
    assert route(index, MIGRATION).inline == "db-migrations"
    for query in [*CHAT, "what is the weather in Paris", "add a button to the settings page"]:
        assert offered(index, query) == [], query


@pytest.mark.parametrize("query", CHAT)
def test_chat_adds_nothing_even_where_skills_have_its_words(query):
    assert offered(INDEX, query) == []


@pytest.mark.parametrize(
    "query",
    [
        "do NOT deploy",
        "Do not, under any circumstances, deploy to staging",
        "please don't, I repeat, do not deploy",
        "under no circumstances deploy to staging",
        "Don\u2019t deploy to staging, just fix the test",
        "fix the header without deploying",
        "no need to cut a release",
        "skip the migration and rename the variable",
        "don't commit, push or deploy",
        "- fix the bug\r\n- do not deploy",
        "I told you not to deploy",
        "the release can wait",
        "don't deploy, only fix the staging banner",
        "I already deployed, now fix the test",
        "I already built and deployed, now fix the test",
        "I deployed this morning. Fix the test.",
        "the release is done, tidy up the readme",
    ],
)
def test_what_is_forbidden_or_done_calls_for_no_skill(query):
    assert offered(INDEX, query) == []


@pytest.mark.parametrize(
    "query",
    [
        "the deploy does not work",
        "don't forget to deploy",
        "not sure how to deploy",
        "no, deploy it",
        "if not, for now, deploy to staging",
        "don't deploy to production, deploy to staging",
        "skip the tests and deploy",
        "deploy without cutting a release",
        "we can't finish without deploying to staging",
        "I already deployed to staging but it failed",
        "I already tried to deploy",
        "we have a build but no staging deploy yet",
        "I already cut the release, now deploy",
        "when you are done deploy to staging",
    ],
)
def test_other_negations_and_reports_leave_the_request(query):
    assert offered(INDEX, query) == ["deploy"]


@pytest.mark.parametrize(
    "clause",
    [
        ". Do not use for mobile apps or DNS changes.",
        ". DO NOT USE FOR: DNS changes (use network), mobile apps (use app-store).",
        ". For mobile apps, see app-store.",
        "; use app-store for mobile apps",
        "; not for mobile apps; use app-store instead",
        "\nDon\u2019t use this skill for mobile apps",
    ],
)
def test_a_skill_is_not_offered_for_a_task_that_it_excludes(clause):
    index = build_index([*SKILLS[:5], ("deploy", f"Deploy the service to staging{clause}", "")])
    assert offered(index, "deploy the mobile app") == []
    assert route(index, "deploy the app to staging").inline == "deploy"


@pytest.mark.parametrize(
    "description",
    [
        "Use when pages do not load their fonts",
        "Use even if they don't use the word fonts",
        "For fonts, use this skill",
        "Subset fonts; use it for icons too",
        "Subset, not format, the fonts",
    ],
)
def test_a_negation_in_a_purpose_is_no_exclusion(description):
    assert split_exclusions(description) == (description, [])


@pytest.mark.parametrize("query", ["commit and push", "fix the typo", "run the tests", "merge it"])
def test_routine_words_do_not_call_for_a_skill_that_merely_has_them(query):
    skills = [
        ("deploy", "Push the latest commit to production", "Run the tests. Commit and push."),
        ("browser-tests", "Write tests with Playwright", "Fix each typo."),
        ("merge-conflicts", "Resolve conflicts in a merge", ""),
    ]
    assert offered(build_index([*SKILLS[:5], *skills]), query) == []


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("commit", "Write a message in our style"),
        ("conventional-commits", "Use when committing changes"),
        ("ship", "Commit and push the current work"),
    ],
)
def test_a_routine_word_calls_for_the_skill_whose_subject_it_is(name, description):
    assert offered(build_index([*SKILLS, (name, description, "")]), "commit and push") == [name]


def test_equally_good_skills_are_hinted_and_not_inlined():
    twins = [(name, "Rotate the TLS certificates", "") for name in ("north", "south")]
    routing = route(build_index([*SKILLS, *twins]), "rotate our TLS certificates")
    assert (routing.inline, routing.hints) == (None, ["north", "south"])


def test_a_weak_match_is_ranked_but_not_offered():
    routing = route(INDEX, "the third column of the spreadsheet has a strange colour")
    assert [match.name for match in routing.ranking] == ["sql-style"]
    assert (routing.inline, routing.hints) == (None, [])


def test_words_are_the_prompts_own_with_the_most_telling_first():
    assert route(INDEX, "Changing two Migrations today").ranking[0].words == (
        "Migrations",
        "Changing",
    )


def test_an_exclusion_counts_for_less_than_a_purpose():
    index = build_index(
        [
            ("alpha", "Tune indexes. Do not use for backups.", ""),
            ("beta", "Take backups. Do not use for indexes.", ""),
        ]
    )
    assert route(index, "backups").ranking[0].name == "beta"


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("Résumé", "resume"),
        ("re\u0301sume\u0301", "résumé"),
        ("\uff30\uff24\uff26", "pdf"),
        ("C# on .NET", "csharp dotnet"),
        ("HTTPServer", "httpserver http server"),
        ("APIs", "api"),
        ("due_date—column", "due date column"),
    ],
)
def test_spellings_of_one_thing_give_the_same_terms(text, same):
    assert Analyzer().terms(text) == Analyzer().terms(same)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("请帮我给订单表添加一个数据库迁移", ["qianyi"]),
        ("本番環境にデプロイしてください", ["haibi"]),
        ("릴리스 노트를 작성해 주세요", ["baepo"]),
        ("prepare la facture pour ce client", ["facturation"]),
        ("谢谢\uff0c继续", []),
        ("今天天气怎么样", []),
        ("ありがとう、続けてください", []),
        ("merci pour la suite", []),
    ],
)
def test_other_languages(query, expected):
    index = build_index(
        [
            ("qianyi", "添加或修改数据库迁移时使用", ""),
            ("haibi", "本番環境へのデプロイを行うときに使ってください", ""),
            ("baepo", "릴리스 노트 작성", ""),
            ("facturation", "Préparer la facture pour un client", ""),
        ]
    )
    assert offered(index, query) == expected


@pytest.mark.parametrize(
    "template", ["{ask}\n{paste}", "{paste}\n{ask}", "```\n{paste}```{ask}```{paste}"]
)
def test_the_request_is_found_around_a_huge_paste(template):
    query = template.format(ask=MIGRATION, paste="WARN worker heartbeat missed\n" * 40_000)
    assert route(INDEX, query).ranking[0].name == "db-migrations"


@given(
    st.lists(st.tuples(st.text(), st.text(), st.text()), max_size=12, unique_by=lambda s: s[0]),
    st.text(),
)
def test_any_text_gives_a_well_formed_routing(skills, extra):
    index = marshal.loads(marshal.dumps(build_index([*skills, ("odd\ud800", "\udfff", "")])))
    routing = route(index, " ".join([extra, "\ud800", *(about for _, about, _ in skills)]))
    confidences = [match.confidence for match in routing.ranking]
    assert confidences == sorted(confidences, reverse=True)
    assert (
        len(confidences) <= 10 and min(confidences, default=0) >= 0 and sum(confidences) <= 1.000001
    )
    assert len(routing.hints) <= 3 and routing.inline not in routing.hints


def test_an_empty_catalog():
    routing = route(build_index([]), MIGRATION)
    assert (routing.ranking, routing.inline, routing.hints) == ([], None, [])


def test_routing_imports_nothing_slow():
    script = (
        "import sys; before = set(sys.modules); from whyload import router;"
        "router.route(router.build_index([('a', 'déployer', '')]), 'déployer');"
        "print(*set(sys.modules) - before)"
    )
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "typing", "dataclasses", "msgspec", "re", "json"} & set(imported)


def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "whyload.router.embeddings", raising=False)
    with pytest.raises(WhyloadError) as raised:
        build_index(SKILLS, "default")
    assert "whyload[embeddings]" in raised.value.hint


@pytest.mark.parametrize("files", [[], ["tokenizer.json", "model.onnx"]])
def test_a_missing_or_broken_model_is_explained(tmp_path, files):
    pytest.importorskip("onnxruntime")
    for name in files:
        (tmp_path / name).write_text("not a model")
    with pytest.raises(WhyloadError) as raised:
        build_index(SKILLS, str(tmp_path))
    assert "tokenizer.json" in raised.value.hint


def test_embeddings_match_by_meaning():
    pytest.importorskip("onnxruntime")
    try:
        index = marshal.loads(marshal.dumps(build_index(SKILLS, "default")))
    except WhyloadError as error:
        if "cannot find" not in str(error):
            raise
        pytest.skip("Hugging Face is out of reach")
    best = route(index, "alter the schema in Oracle").ranking[0]
    assert best.name in ("db-migrations", "sql-style") and best.words == ()
    assert route(index, MIGRATION).inline == "db-migrations"
    silent = [*CHAT, "do NOT deploy", "commit and push", "I already deployed, now fix the test"]
    assert [query for query in silent if offered(index, query)] == []
    assert route(build_index([], "default"), MIGRATION).ranking == []

    edited = [(*SKILLS[0][:2], "Run alembic."), *SKILLS[1:]]
    old, new = (i["embeddings"]["vectors"] for i in (index, build_index(edited, "default", index)))
    assert new[0] != old[0] and new[1] is old[1]
