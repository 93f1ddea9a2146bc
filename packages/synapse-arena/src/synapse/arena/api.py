"""The benchmark over HTTP (the `serve` extra)."""

import secrets
import time
from collections.abc import Callable
from typing import Annotated, Any, Literal

from fastapi import Cookie, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import AliasChoices, BaseModel, ConfigDict, Field
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from synapse.arena.environment import Environment
from synapse.arena.grader import grade, score
from synapse.arena.guarantees import RULES_VERSION
from synapse.arena.state import PRESETS, Action, Kind
from synapse.core.errors import Refusal

MOST_EPISODES = 10_000
IDLE_SECONDS = 3600.0
_STATUS = {"unknown_episode": 404, "episode_done": 409, "bad_action": 409, "full": 429}
_ERRORS: dict[int | str, dict[str, Any]] = {
    status: {"description": meaning}
    for status, meaning in (
        (400, "The body cannot be read"),
        (404, "No such episode"),
        (409, "The action does not fit the episode"),
        (413, "The body is over 64 kB"),
        (429, "Too many episodes are being played"),
    )
}
PresetName = Literal["easy", "medium", "hard"]
Seed = Annotated[int, Field(ge=0, lt=2**53)]
LastEpisode = Annotated[str | None, Cookie(alias="episode_id", include_in_schema=False)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Reset(_Body):
    preset: PresetName = "easy"
    seed: Seed | None = None


class Move(_Body):
    action: Kind = Field(validation_alias=AliasChoices("action", "action_type"))
    task_id: Annotated[int, Field(ge=0, le=11)]


class Step(Move):
    episode_id: str | None = None


class Trace(_Body):
    preset: PresetName
    seed: Seed
    actions: Annotated[list[Move], Field(max_length=24)]


class Episodes:
    """Room is made only from finished or abandoned episodes, so no client can end another's."""

    def __init__(self, most: int, clock: Callable[[], float]) -> None:
        self._most, self._clock = most, clock
        self._by_id: dict[str, tuple[Environment, float]] = {}

    def start(self, preset: str, seed: int | None) -> str:
        if len(self._by_id) >= self._most:
            idle = self._clock() - IDLE_SECONDS
            self._by_id = {
                id: held
                for id, held in self._by_id.items()
                if held[1] > idle and not held[0].observation.episode_done
            }
        if len(self._by_id) >= self._most:
            raise Refusal(f"{self._most} episodes are being played.", hint="Try again later.", code="full")
        id = secrets.token_hex(16)
        self._by_id[id] = (Environment(preset, seed), self._clock())
        return id

    def get(self, id: str | None) -> Environment:
        if id is None or id not in self._by_id:
            raise Refusal(
                "There is no such episode.", hint="Give the episode_id from /reset.", code="unknown_episode"
            )
        self._by_id[id] = (self._by_id[id][0], self._clock())
        return self._by_id[id][0]


def create_app(most_episodes: int = MOST_EPISODES, clock: Callable[[], float] = time.monotonic) -> FastAPI:
    """The handlers are coroutines that never wait, so each runs whole and episodes need no lock."""
    app = FastAPI(
        title="Synapse arena", version=str(RULES_VERSION), responses=_ERRORS, docs_url=None, redoc_url=None
    )
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=2**16)
    episodes = Episodes(most_episodes, clock)

    @app.exception_handler(Refusal)
    async def refused(request: Request, refusal: Refusal) -> Response:
        return JSONResponse({"detail": str(refusal)}, _STATUS[refusal.code])

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        # The usual answer repeats the input, and fails on NaN or on text that is not Unicode.
        problems = [
            {
                "loc": [ascii(part).strip("'") for part in each["loc"]],
                "msg": each["msg"],
                "type": each["type"],
            }
            for each in error.errors()
        ]
        return JSONResponse({"detail": problems}, 422)

    def view(id: str | None) -> dict[str, Any]:
        episode = episodes.get(id)
        now = episode.observation
        # The seed would give away the draws to come, so it is told only once there are none.
        ended = {"score": score(now), "seed": episode.seed} if now.episode_done else {}
        return {
            "episode_id": id,
            "preset": episode.preset.name,
            "observation": now.to_dict(),
            "done": now.episode_done,
            **ended,
        }

    def begin(asked: Reset, response: Response) -> dict[str, Any]:
        id = episodes.start(asked.preset, asked.seed)
        response.set_cookie("episode_id", id, httponly=True, samesite="strict")
        return view(id)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "healthy", "rules": RULES_VERSION}

    @app.get("/tasks")
    async def presets() -> dict[str, Any]:
        return {"presets": [preset._asdict() for preset in PRESETS.values()]}

    @app.get("/reset")
    async def reset_by_query(asked: Annotated[Reset, Query()], response: Response) -> dict[str, Any]:
        return begin(asked, response)

    @app.post("/reset")
    async def reset(response: Response, asked: Reset | None = None) -> dict[str, Any]:
        return begin(asked or Reset(), response)

    @app.get("/state")
    async def state(episode_id: str | None = None, last: LastEpisode = None) -> dict[str, Any]:
        return view(episode_id or last)

    @app.post("/step")
    async def step(move: Step, last: LastEpisode = None) -> dict[str, Any]:
        _, reward = episodes.get(move.episode_id or last).step(Action(move.action, move.task_id))
        return {**view(move.episode_id or last), "reward": reward}

    @app.post("/grade")
    async def graded(trace: Trace) -> dict[str, Any]:
        return {
            "score": grade(
                trace.preset, trace.seed, (Action(each.action, each.task_id) for each in trace.actions)
            )
        }

    return app
