"""Why a harness does not read a file at all."""

from whyload.model import Code, Decision, Problem
from whyload.session import Candidate, Harness, Session
from whyload.session.ledger import silenced


def why_unread(harness: Harness, session: Session, candidate: Candidate) -> Decision:
    problem = session.why_unread(candidate)
    return silenced(candidate.item, problem or Problem(Code.NOT_READ, "it is not read", "move it"))
