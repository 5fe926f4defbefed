"""A project's own app, with routes, middleware, a lifespan and a site's files."""

from contextlib import asynccontextmanager
from pathlib import Path

from fastapi import APIRouter, FastAPI, Request, WebSocket
from fastapi.staticfiles import StaticFiles


@asynccontextmanager
async def lifespan(app):
    app.state.shop = "open"
    yield {"greeting": "hello"}
    print("The shop has closed.")


app = FastAPI(lifespan=lifespan)
broken = FastAPI(lifespan=lambda app: 1 / 0)
router = APIRouter()


@app.middleware("http")
async def stamp(request, call_next):
    user = request.scope.get("user")
    response = await call_next(request)
    response.headers["x-stamp"] = f"{request.app.state.shop} for {user.identity if user else 'anyone'}"
    return response


@router.get("/hello")
async def hello(request: Request):
    user = request.scope.get("user")
    return f"{request.state.greeting} {user.identity if user else 'stranger'}"


@router.websocket("/live")
async def live(socket: WebSocket):
    await socket.accept()
    await socket.send_text("welcome")
    await socket.close()


@router.post("/assistants/count")
async def replaced():
    return -1


app.include_router(router)
app.mount("/", StaticFiles(directory=Path(__file__).parent / "site", html=True))
