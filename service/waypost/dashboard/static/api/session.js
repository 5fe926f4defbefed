// Who is signed in, and what to offer them. The server has the last word on what they may do.

import { get } from "./http.js";

export const session = {};

/** Null if credentials are required and there are none. */
export async function currentSession() {
  try {
    return await get("session");
  } catch (error) {
    if (error.status === 401) return null;
    throw error;
  }
}

export const isAdmin = () => session.role === "admin";
export const mayReadAudit = () => isAdmin() || session.permissions.includes("audit");
export const nameOf = (identity) => (identity === session.identity ? "you" : identity);

/** A reviewer reads others' threads, and changes only their own. */
export function mayChange(state) {
  return session.role !== "reviewer" || state.metadata.langgraph_auth_user_id === session.identity;
}
