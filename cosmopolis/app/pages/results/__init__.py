"""The Results page: participants and decisions about them, outputs, and imports."""

from cosmopolis.app.pages.results import importing, job_routes, outputs, participants
from cosmopolis.app.routing import Page

PAGE = Page("Results", "/results", 30, [*participants.ROUTES, *outputs.ROUTES, *importing.ROUTES, *job_routes.ROUTES])
