"""Answering a turn with an OpenAI-compatible model. Importing this needs the `local` extra."""

from contextlib import AsyncExitStack

import pydantic_ai
from pydantic_ai import (
    Agent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelSettings,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UsageLimits,
    UserPromptPart,
)
from pydantic_ai.exceptions import (
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelHTTPError,
    UsageLimitExceeded,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel

from samethread.agents import report
from samethread.agents.local.endpoint import Client, Endpoint, whole
from samethread.agents.local.exchange import Answer, Exchange
from samethread.agents.local.records import Turn
from samethread.agents.local.tools import record_rejected, toolsets
from samethread.runtime import Failed

pydantic_ai.BANNER_ENABLED = False  # The banner also asks the internet for new versions.

MAX_REQUESTS = 50
ASK_FOR_REPORT = "Give your report as one JSON object, and nothing else:\n" + "\n".join(
    f"- {name}: {field['description']}" for name, field in report.SCHEMA["properties"].items()
)
REPORT_FORMAT = {
    "type": "json_schema",
    "json_schema": {"name": "report", "strict": True, "schema": report.SCHEMA},
}


async def answer(exchange: Exchange) -> Answer:
    try:
        return await _converse(exchange)
    except ModelConnectionError as error:
        raise Failed(f"no answer from {exchange.config.model.base_url}: {error}") from error
    except UsageLimitExceeded as error:
        raise Failed(f"the model was still calling tools after {MAX_REQUESTS} requests") from error


async def _converse(exchange: Exchange) -> Answer:
    settings = exchange.config.model
    async with AsyncExitStack() as stack:
        client = await stack.enter_async_context(Client(settings))
        model = Remembering(Endpoint(client, exchange), exchange)
        limit = ModelSettings(max_tokens=settings.max_tokens) if settings.max_tokens else None
        agent = Agent(model, model_settings=limit, retries={"tools": MAX_REQUESTS})
        tools = await toolsets(exchange, stack)

        prompt, work = f"{exchange.prompt}\n\n{ASK_FOR_REPORT}", []
        if tools or not exchange.wants_report:
            limits = UsageLimits(request_limit=MAX_REQUESTS)
            done = await agent.run(exchange.prompt, toolsets=tools, usage_limits=limits)
            if not exchange.wants_report:
                return Answer(exchange.config.redact(done.output))
            # A server that enforces a schema leaves no room for tool calls: so ask afterwards.
            prompt, work = ASK_FOR_REPORT, done.all_messages()
        return await _report(agent, exchange, prompt, work)


async def _report(
    agent: Agent[object, str], exchange: Exchange, prompt: str, work: list[ModelMessage]
) -> Answer:
    """A bad report disables the follow-up, so the model gets one chance to mend it."""
    schema = ModelSettings(extra_body={"response_format": REPORT_FORMAT})
    done = await agent.run(prompt, message_history=work, model_settings=schema)
    try:
        report.parse(done.output)
    except report.BadReport as error:
        again = f"That was refused: {error}. Give the report again."
        done = await agent.run(again, message_history=done.all_messages(), model_settings=schema)
    text = exchange.config.redact(done.output)
    return Answer(text, report.parse(text))


class Remembering(WrapperModel):
    """Puts earlier turns before each request, and lets only whole answers through.

    The tool loop never sees those turns, so it cannot run a call that a crash left unanswered.
    """

    def __init__(self, wrapped: Model, exchange: Exchange) -> None:
        super().__init__(wrapped)
        self.exchange = exchange
        self.past = exchange.history()

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        record_rejected(self.exchange, messages)
        while True:
            earlier = [*_messages(turn) for turn in self.past]
            try:
                response = await super().request(
                    earlier + messages, model_settings, model_request_parameters
                )
            except ModelHTTPError as error:
                if not (self.past and _too_long(error)):
                    raise
            else:
                if not (self.past and self._ran_out_of_window(response)):
                    return whole(response)
            self.past = self.past[(len(self.past) + 1) // 2 :]

    def _ran_out_of_window(self, response: ModelResponse) -> bool:
        limit = self.exchange.config.model.max_tokens
        at_limit = limit is not None and response.usage.output_tokens >= limit
        return response.finish_reason == "length" and not at_limit


def _too_long(error: ModelHTTPError) -> bool:
    # The library does not know llama.cpp's wording. A wrong guess costs a few refused requests.
    worded = error.status_code == 400 and "context" in str(error.body).lower()
    return worded or isinstance(error, ModelContextWindowExceededError)


def _messages(turn: Turn) -> list[ModelMessage]:
    messages: list[ModelMessage] = [ModelRequest([UserPromptPart(turn.prompt)])]
    for index, call in enumerate(turn.calls):
        id = f"t{turn.number:05}{index:03}"
        unknown = "This call was cut short. It may or may not have taken effect."
        result = unknown if call.result is None else call.result
        messages.append(ModelResponse([ToolCallPart(call.tool, call.arguments, id)]))
        messages.append(ModelRequest([ToolReturnPart(call.tool, result, id)]))
    text = turn.answer if turn.status == "ok" else "[This turn ended without an answer.]"
    return [*messages, ModelResponse([TextPart(text)])]
