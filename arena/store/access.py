"""Tables for API keys, the pages' sessions and the secret that replicas share."""

import time

from sqlmodel import Field, SQLModel

from arena.store.columns import AnyText


class ApiKey(SQLModel, table=True):
    __tablename__ = "api_key"

    id: str = Field(primary_key=True)
    digest: str = Field(unique=True)
    name: str = Field(sa_type=AnyText)
    scopes: str  # separated by spaces
    created_at: float = Field(default_factory=time.time)
    revoked_at: float | None = None
    one_voter: bool = False  # else it may relay other people's votes


class SignIn(SQLModel, table=True):
    __tablename__ = "sign_in"

    digest: str = Field(primary_key=True)  # of the cookie's token
    key_id: str  # a stored key's, or that of ARENA_API_KEY
    expires_at: float


class Secret(SQLModel, table=True):
    name: str = Field(primary_key=True)
    value: str
