"""The [server] table of arena.toml."""

from pydantic import Field, IPvAnyNetwork, model_validator

from arena.settings.section import Section


class ServerSettings(Section):
    title: str = "Arena"
    hosts: list[str] = Field(default_factory=list)  # the site's names, besides localhost and IP addresses
    private: bool = False  # even voting and the leaderboard need a key, or a name from the proxy
    trusted_proxies: list[IPvAnyNetwork] = Field(default_factory=list)
    voter_header: str | None = None  # in which a trusted proxy names the user that it signed in
    body_mb: float = Field(default=8, gt=0)
    upload_mb: float = Field(default=1024, gt=0)

    @model_validator(mode="after")
    def _header_has_a_proxy(self) -> "ServerSettings":
        if self.voter_header and not self.trusted_proxies:
            raise ValueError("voter_header is believed only from a proxy. Set trusted_proxies too")
        return self
