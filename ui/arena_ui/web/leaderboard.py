"""The Leaderboard page."""

from typing import Any

import gradio as gr
from markupsafe import Markup

from arena.errors import InputError
from arena.ratings.board import Leaderboard
from arena.ratings.query import BoardQuery
from arena.service import Service
from arena.store.votes import LIVE_POOL
from arena.votes import boards
from arena.votes.counts import judges_of, pools
from arena.votes.phrases import footnotes
from arena_ui.board_table import board_table, style_table
from arena_ui.web import leaderboard_plots as plots
from arena_ui.web.common import friendly, notices, safe, table_html

CSS = """
#board .table-scroll :is(th, td):first-child { min-width: 0; text-align: left; }
@media (max-width: 680px) {
  #board .table-scroll :is(th, td) { min-width: 0; padding: 6px 4px; font-size: 12px; }
  #board .table-scroll :is(th, td:not(.number)) { white-space: normal; }
  #board .table-scroll td:not(.number) { overflow-wrap: anywhere; }
  #board .table-scroll :is(th, td):nth-child(n + 6) { display: none; }
}
#board h2, #board h3, .plot-title h3 { margin: 12px 0 8px; overflow-wrap: anywhere; }
.board-plot .modebar-container { display: none; }
#board a { padding: 0; }
"""

_KINDS: dict[str, tuple[str, dict[str, Any]]] = {
    "bt": ("Bradley-Terry", {}),
    "style": ("Bradley-Terry with style control", {"style_control": True}),
    "elo": ("Online Elo", {"method": "elo"}),
    "corrected": ("Judge-assisted: bias-corrected", {"assist": "corrected"}),
    "prior": ("Judge-assisted: judge as a prior", {"assist": "prior"}),
}
_CLUSTERS = [
    ("Voter and prompt, where known", "auto"),
    ("Voter", "voter"),
    ("Prompt", "prompt"),
    ("Nothing", "none"),
]
_ALL, _NO_JUDGE = ("All", ""), ("None: people's votes", "")
_EMPTY = Markup(
    '<p class="notice info">This pool has no votes yet. <a href="/">Vote on a battle</a>, or run '
    "<code>arena demo</code> to load 26,919 public votes, and reload this page.</p>"
)


def build(page: gr.Blocks, service: Service) -> None:
    view = _Page(service)
    private: dict[str, Any] = {"api_visibility": "private", "show_progress": "minimal"}
    shown: dict[str, Any] = {
        "inputs": view.fields,
        "outputs": view.outputs,
        "show_progress_on": view.table,
        **private,
    }
    page.load(view.open, outputs=view.fields, **private).success(view.show, **shown)
    view.pool.input(view.change_pool, view.pool, view.fields, **private).success(view.show, **shown)
    changes = [menu.input for menu in view.menus] + [view.since.submit, view.until.submit, view.refresh.click]
    gr.on(changes, view.show, trigger_mode="always_last", **shown)


class _Page:
    def __init__(self, service: Service) -> None:
        self.service = service
        with gr.Row():
            self.pool = _menu("Pool", [(LIVE_POOL, LIVE_POOL)])
            self.kind = _menu("Board", [(label, kind) for kind, (label, _) in _KINDS.items()])
            self.judge = _menu("Judge", [_NO_JUDGE])
        with gr.Accordion("Filters and intervals", open=False):
            with gr.Row():
                self.category, self.language = _menu("Category", [_ALL]), _menu("Language", [_ALL])
                self.since = gr.Textbox(label="From", placeholder="2024-01-31", max_lines=1)
                self.until = gr.Textbox(label="To", placeholder="2024-12-31", max_lines=1)
            with gr.Row():
                self.cluster = _menu("Cluster intervals by", _CLUSTERS)
                self.intervals = _menu("Intervals by", [("Sandwich", "sandwich"), ("Bootstrap", "bootstrap")])
            self.refresh = gr.Button("Apply")
        self.table = gr.HTML(elem_id="board")
        with gr.Column(visible=False) as self.charts:
            self.ratings = _plot(f"Ratings (up to {plots.MAX_ROWS} models)")
            with gr.Row():
                with gr.Column(min_width=340):
                    self.wins = _plot(
                        f"Win rate of the row's model (top {plots.MAX_IN_HEAT_MAP}; a tie is half)"
                    )
                with gr.Column(min_width=340):
                    self.battles = _plot("Battles between them")
            with gr.Column() as self.timeline:
                self.history = _plot("Ratings over time")
        self.menus = [self.kind, self.judge, self.category, self.language, self.cluster, self.intervals]
        self.fields = [self.pool, *self.menus, self.since, self.until]
        self.outputs = [self.table, self.charts, self.timeline, self.ratings, self.wins, self.battles]
        self.outputs += [self.history, self.judge, self.category, self.language]

    @friendly
    def open(self, request: gr.Request) -> dict[Any, Any]:
        """Start at the pool in the address, else at the site's own, else at the largest."""
        names = list(dict.fromkeys([LIVE_POOL, *(pool.name for pool in pools(self.service))]))
        wanted = request.query_params.get("pool")
        start = wanted if wanted in names else boards.usual_pool(self.service)
        return self.change_pool(start) | {self.pool: gr.update(choices=names, value=start)}

    @friendly
    def change_pool(self, name: str) -> dict[Any, Any]:
        judges = self._judges(name)
        cleared = {menu: gr.update(choices=[_ALL], value="") for menu in (self.category, self.language)}
        menu = gr.update(choices=[_NO_JUDGE, *((judge, judge) for judge in judges)], value="")
        return cleared | {self.judge: menu, self.kind: "bt", self.since: "", self.until: ""}

    @friendly
    def show(self, pool: str, kind: str, judge: str, *filters: str) -> dict[Any, Any]:
        options = _KINDS.get(kind, _KINDS["bt"])[1]
        if "assist" in options and not judge:
            judge = next(iter(self._judges(pool)), "")
        names = ("category", "language", "cluster", "intervals", "since", "until")
        chosen: dict[str, Any] = {name: value for name, value in zip(names, filters, strict=True) if value}
        try:
            query = BoardQuery(pool or LIVE_POOL, judge or None, **options, **chosen)
            return self._drawn(query) | {self.judge: gr.update(value=judge)}
        except InputError as error:
            return {self.table: notices([error]), self.charts: gr.update(visible=False)}

    def _drawn(self, query: BoardQuery) -> dict[Any, Any]:
        board = boards.board(self.service, query, is_visitor=True)
        public = board.view()
        if not (models := public["models"]):
            is_new = not (public["left_out"] or self._judges(query.pool)) and query.is_plain
            return {
                self.table: _EMPTY if is_new else notices(public["warnings"]),
                self.charts: gr.update(visible=False),
            }
        overview = boards.overview(self.service, query)
        wins, battles = plots.heat_maps(board, models)
        return {
            self.table: _table(public),
            self.charts: gr.update(visible=True),
            self.timeline: gr.update(visible=overview["history"] is not None),
            self.ratings: plots.intervals(models),
            self.wins: wins,
            self.battles: battles,
            self.history: overview["history"] and plots.over_time(overview["history"], models),
            self.category: gr.update(choices=[_ALL, *((name, name) for name in overview["categories"])]),
            self.language: gr.update(choices=[_ALL, *((name, name) for name in overview["languages"])]),
        }

    def _judges(self, name: str) -> list[str]:
        return sorted(judges_of(self.service, name).values())


def _menu(label: str, choices: list[tuple[str, str]]) -> gr.Dropdown:
    return gr.Dropdown(
        choices, value=choices[0][1], label=label, filterable=False, interactive=True, min_width=220
    )


def _plot(title: str) -> gr.Plot:
    gr.HTML(Markup("<h3>{}</h3>").format(title), elem_classes="plot-title")
    return gr.Plot(show_label=False, elem_classes="board-plot")


def _table(board: Leaderboard) -> Markup:
    html = Markup("<h2>{}</h2>").format(safe(board["title"])) + notices(board["warnings"])
    html += table_html(*board_table(board))
    html += Markup('<p class="muted">{}</p>').format(" ".join(footnotes(board)))
    if board["style"]:
        html += Markup("<h3>What style is worth</h3>") + table_html(*style_table(board))
    return html
