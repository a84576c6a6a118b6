"""More facts about each call, and a mark on those that may be a provider's trouble."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# A reply without text is doubtful if it is a block (an error, so with no tokens), if nothing was written,
# or if thinking took all of a small limit.
MARK_DOUBTFUL = """
UPDATE calls SET doubtful = true
WHERE text = '' AND top_logprobs IS NULL
  AND purpose NOT IN ('battle', 'moderation', 'doctor') AND key NOT LIKE '%~%'
  AND (
    (finish = 'refusal' AND coalesce(input_tokens, 0) = 0)
    OR (finish = 'stop' AND reasoning = '' AND coalesce(output_tokens, 0) = 0)
    OR (finish = 'length' AND coalesce(output_tokens, 0) <= 2048)
  )
"""


def upgrade() -> None:
    op.add_column("calls", sa.Column("cache_write_tokens", sa.Integer(), nullable=False, server_default="0"))
    for name in ("tier", "served", "fingerprint", "note"):
        op.add_column("calls", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    op.add_column("calls", sa.Column("token_limit", sa.Integer(), nullable=True))
    op.add_column("calls", sa.Column("doubtful", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute(MARK_DOUBTFUL)
