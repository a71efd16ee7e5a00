"""Puts the routes together, behind the one gate that every request passes."""

from aiohttp import web

from indexer.web import cors, trust
from indexer.web.api import cores, jobs, metrics, openapi, search, sources
from indexer.web.console import routes as console
from indexer.web.pages import routes as pages
from indexer.web.replies import error_reply, failure_of
from indexer.web.service import SERVICE, Service, service_of
from indexer.web.solr import imports, select, websphere
from indexer.web.solr.writer import solr_error

SEARCHES = (*search.routes, *select.routes, *openapi.routes)
OPERATIONS = (*cores.routes, *jobs.routes, *sources.routes, *metrics.routes, *imports.routes, *websphere.routes)
_SEARCH_HANDLERS = {cors.preflight, *(route.handler for route in SEARCHES)}
_SOLR_HANDLERS = {route.handler for route in (*select.routes, *imports.routes)}


def create_app(service: Service) -> web.Application:
    app = _routed(
        service, web.Application(middlewares=[_gate], client_max_size=service.config.server.max_request_size)
    )
    if service.address.prefix != "/":  # a proxy may or may not take the prefix off
        app.add_subapp(service.address.prefix, _routed(service, web.Application()))
    app.cleanup_ctx.append(service.lifetime)
    app.on_shutdown.append(service.stop_waiting)
    return app


def _routed(service: Service, app: web.Application) -> web.Application:
    app[SERVICE] = service
    app.add_routes(SEARCHES if service.search_only else (*SEARCHES, *OPERATIONS))
    app.add_routes(web.options(path, cors.preflight) for path in dict.fromkeys(route.path for route in SEARCHES))
    pages.add_routes(app)
    if not service.search_only:
        console.add_routes(app)
    return app


@web.middleware
async def _gate(request: web.Request, handler: trust.Handler) -> web.StreamResponse:
    route = request.match_info
    audience = "public" if route.http_exception else trust.audience_of(route.handler)
    try:
        response = await trust.admitted(request, audience, handler)(request)
    except web.HTTPRedirection:
        raise
    except Exception as error:
        failure = failure_of(error, request, detailed=trust.is_operator(request))
        if route.handler in _SOLR_HANDLERS or (route.http_exception and "/solr/" in request.path):
            response = solr_error(request, failure)
        else:
            response = error_reply(failure, {"error": {"message": failure.message}})
    response.headers["X-Content-Type-Options"] = "nosniff"
    if audience != "public" or "Authorization" in request.headers:
        response.headers["Cache-Control"] = "no-store"
    if route.handler in _SEARCH_HANDLERS:
        response.headers.update(cors.cors_headers(request, service_of(request).config.server.cors_origins))
    return response
