"""The model endpoints, each asked one question that holds no document."""

from collections.abc import Iterator

from docsluice.agents.models import prompts, runner
from docsluice.agents.models.endpoint import Rejected, TimedOut
from docsluice.cli.checks import Finding, Result
from docsluice.gates.replies import Malformed
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Step, Unavailable

FAULTS = (Unavailable, Rejected, TimedOut, Malformed)


def check(settings: Settings) -> Iterator[Finding]:
    if steps := [step for step in settings.steps if step is not Step.EMBEDDING]:
        try:
            runner.shared(settings).chat.chat(prompts.PROBE, {})
            yield Finding("model", Result.OK, f"{settings.model_name} answers, for {', '.join(steps)}")
        except FAULTS as fault:
            mend = (
                "Check DOCSLUICE_MODEL_URL (it ends in /v1), _MODEL_NAME and _MODEL_API_KEY. If the endpoint takes no "
                "JSON schema, set DOCSLUICE_MODEL_JSON=object. Until it answers, nothing new is published."
            )
            yield Finding("model", Result.FAILED, str(fault), mend)
    elif settings.model_name:
        mend = "Set DOCSLUICE_MODEL_STEPS to any of refine,card,review."
        yield Finding("model", Result.WARNING, f"{settings.model_name} is set, but no step asks it", mend)
    else:
        yield Finding("model", Result.OFF, "no step is switched on")
    if settings.embedding_name:
        try:
            [vector] = runner.shared(settings).embedder.embed(["ok"])
            yield Finding("embedding", Result.OK, f"{settings.embedding_name} gives {len(vector)} dimensions")
        except FAULTS as fault:
            mend = "Check DOCSLUICE_EMBEDDING_NAME, and _EMBEDDING_URL and its key, or _MODEL_URL where that is unset."
            yield Finding("embedding", Result.FAILED, str(fault), mend)
