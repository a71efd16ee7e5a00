"""The routes of the pages."""

from aiohttp import web

from indexer.web.pages.rendering import SHARED


def add_routes(app: web.Application) -> None:
    app.add_routes([SHARED.route()])
