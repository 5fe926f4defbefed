// Signing in. The key is traded for a cookie that scripts cannot read, and is kept nowhere.

import { post } from "../api/http.js";
import { h } from "../lib/dom.js";
import { form, labelled } from "../parts/controls.js";

/** `signedIn` gets the new session. */
export function signInForm(signedIn) {
  const key = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const hint = ["Ask whoever runs this server for one. They make it with ", h("code", "waypost keys create"), "."];
  // Password managers file a secret under a name.
  const name = h("input", { hidden: true, autocomplete: "username", value: "Waypost API key" });
  return form([name, labelled("API key or token", key, hint)], h("button.button.primary", "Sign in"), async () => {
    const session = await post("session", { api_key: key.value });
    key.value = "";
    signedIn(session);
  });
}
