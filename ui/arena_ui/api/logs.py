"""The route that takes other tools' logs."""

from fastapi import APIRouter

router = APIRouter(tags=["runs"])
