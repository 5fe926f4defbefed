"""A project's own `Auth`. A token is `name/tenant/permissions/secret`, and void once a file has its secret's name."""

from pathlib import Path

from langgraph_sdk import Auth

auth = Auth()


@auth.authenticate
def authenticate(authorization):
    token = (authorization or "").removeprefix("Bearer ")
    if token.startswith("crash"):
        raise KeyError(token)
    if token.count("/") != 3:
        raise Auth.exceptions.HTTPException(401, "Who are you?", {"WWW-Authenticate": "Tenant"})
    name, tenant, permissions, secret = token.split("/")
    assert not Path(secret).exists(), "That token is void."
    return {
        "identity": name,
        "permissions": permissions.split(",") if permissions else [],
        "tenant": tenant,
        "raw": authorization,
        "upstream": {"region": "eu", "url": f"https://example.com/?t={token}"},
        "github_token": f"derived-{secret}",
    }


@auth.on
async def deny_the_rest(ctx, value):
    return False


@auth.on.threads
async def own_threads(ctx, value):
    own = {"owner": ctx.user.identity, "tenant": ctx.user["tenant"]}
    value.setdefault("metadata", {}).update(own)
    return own


@auth.on.threads.search
async def threads_shared_with_me(ctx, value):
    if "shared" in ctx.permissions:
        return {"readers": {"$contains": ctx.user.identity}}
    return {"owner": {"$eq": ctx.user.identity}, "tenant": ctx.user.tenant}


@auth.on.threads.delete
async def no_deleting(ctx, value):
    raise Auth.exceptions.HTTPException(
        418, f"{ctx.resource}.{ctx.action} of a {type(value['thread_id']).__name__}"
    )


@auth.on.store
async def own_namespace(ctx, value):
    value["namespace"] = (ctx.user.identity, *(value["namespace"] or ()))
