"""The pages that reviewers see."""

from fastapi import APIRouter

router = APIRouter()
