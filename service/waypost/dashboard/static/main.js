// Starts the dashboard.

import { credentials } from "./api/http.js";
import { startReviewFeed } from "./api/review-feed.js";
import { currentSession, session } from "./api/session.js";
import { fill, h } from "./lib/dom.js";
import { coalesced } from "./lib/pacing.js";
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
  credentials.addEventListener("refused", coalesced(signInAgain));
}

/** Over the page, so that a half-written answer outlives the session. */
async function signInAgain() {
  if (document.querySelector("dialog input[type=password]")) return;
  // The refusal may be that of a request from before the last sign-in.
  if (await currentSession()) return;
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

currentSession().then(
  (known) => (known ? enter(known) : showAlone("Sign in", signInForm(enter))),
  (error) =>
    showAlone(
      "Waypost is not answering",
      problem(error),
      button("Try again", () => location.reload()),
    ),
);
