"""The API in OpenAPI."""

from aiohttp import web

routes: tuple[web.RouteDef, ...] = ()
