"""The token limit that one model is sent, and whether its server keeps to it. Both are learnt."""

from dataclasses import replace

from arena.models.address import is_known_server
from arena.settings.models import ModelSettings
from arena_judges.chat import Reply, Request

THINKING_LIMIT = 8192
LEAST_LIMITS = (4, 16)  # for servers that refuse a limit of 1
SLACK = 100  # servers count a little differently from how they stop


class TokenLimits:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._thinks: set[str | None] = set()  # by effort
        self._cramped: set[str | None] = set()
        self._longest_overrun = 0
        self.least = 1
        by_the_hour = settings.price is not None and settings.price.gpu_hour is not None
        self.are_kept = is_known_server(settings) or by_the_hour  # as far as a budget goes

    def fit(self, request: Request) -> Request:
        """The request with its limit settled. Limits are written for answers, and thinking needs more."""
        sampling = request.sampling
        if request.limit:
            return request
        least = self._settings.min_token_limit or THINKING_LIMIT * (sampling.reasoning in self._cramped)
        limit = sampling.max_tokens if sampling.top_logprobs and sampling.max_tokens == 1 else None
        return replace(request, limit=limit or max(sampling.max_tokens, least))

    def outgrown(self, request: Request, reply: Reply) -> bool:
        """Learn from a reply, new or stored. Was it cut at a lower limit than it would get now?"""
        sampling = request.sampling
        if request.limit or (sampling.top_logprobs and sampling.max_tokens == 1):
            return False
        limit = reply.limit or sampling.max_tokens
        ended_early = reply.text and (reply.usage.output_tokens or limit) < limit / 2  # the context was full
        is_cut = reply.finish == "length" and not ended_early
        if reply.reasoning or reply.usage.reasoning_tokens or (is_cut and not reply.text.strip()):
            self._thinks.add(sampling.reasoning)
        if is_cut and sampling.reasoning in self._thinks:
            self._cramped.add(sampling.reasoning)
        return is_cut and (self.fit(request).limit or 0) > limit

    def raise_least(self, refused: int) -> bool:
        higher = [limit for limit in LEAST_LIMITS if limit > refused]
        self.least = max(self.least, *higher[:1], 1)
        return bool(higher)

    def most_written(self, request: Request) -> int:
        return max(self.fit(request).limit or 0, LEAST_LIMITS[-1], 2 * self._longest_overrun)

    def was_ignored(self, limit: int, reply: Reply) -> bool:
        """Learn from a new reply. Some servers leave thinking out of the limit, and only bill for it."""
        written = reply.usage.output_tokens or 0
        if written > limit + SLACK:
            self._longest_overrun, self.are_kept = max(self._longest_overrun, written), False
        elif reply.finish == "length" and written >= limit:
            self._longest_overrun, self.are_kept = 0, True
        return written - reply.usage.reasoning_tokens > limit + SLACK
