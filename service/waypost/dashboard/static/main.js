// Starts the dashboard.

import { credentials } from "./api/http.js";
import { startReviewFeed } from "./api/review-feed.js";
import { loadSession, session } from "./api/session.js";
import { fill, h } from "./lib/dom.js";
import { button } from "./parts/controls.js";
import { openDialog } from "./parts/dialog.js";
import { problem, toast, toasts } from "./parts/notices.js";
import { brand, frame } from "./shell/frame.js";
import { signInForm } from "./shell/sign-in.js";

function showAlone(heading, ...content) {
  fill(document.body, h("main.alone", h("div.card.stack", brand(), h("h1", heading), content)), toasts);
}

function enter(signedIn) {
  Object.assign(session, signedIn);
  fill(document.body, frame(), toasts);
  startReviewFeed();
  credentials.addEventListener("refused", signInAgain);
}

/** Over the page, so that a half-written answer outlives the session. */
function signInAgain() {
  if (document.querySelector("dialog input[type=password]")) return;
  openDialog("Sign in again", (close) =>
    signInForm(({ identity }) => (identity === session.identity ? close() : location.reload())),
  );
}

// What the server refuses is told to the reader. Anything else is a bug, and reaches the console.
addEventListener("unhandledrejection", (event) => {
  const { name, status, message } = event.reason ?? {};
  if (status !== undefined) toast(message, "bad");
  if (status !== undefined || name === "AbortError") event.preventDefault();
});

const known = await loadSession().catch((error) => error);
if (known === true) enter(session);
else if (known === false) showAlone("Sign in", signInForm(enter));
else
  showAlone(
    "Waypost is not answering",
    problem(known),
    button("Try again", () => location.reload()),
  );
