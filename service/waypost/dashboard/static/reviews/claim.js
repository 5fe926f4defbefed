// Taking a review, so that colleagues leave it alone.

import { get, path, post, remove } from "../api/http.js";
import { reviewChanged } from "../api/review-feed.js";
import { isAdmin, nameOf, session } from "../api/session.js";
import { button } from "../parts/controls.js";
import { badge } from "../parts/notices.js";

export const claimBadge = ({ claimed_by }) => claimed_by && badge(`Claimed by ${nameOf(claimed_by)}`, "live");

export function claimButton(review) {
  if (review.status !== "pending") return null;
  const route = path`reviews/${review.review_id}`;
  const change = (request) => async () => {
    try {
      await request(`${route}/claim`);
    } finally {
      reviewChanged(await get(route));
    }
  };
  if (!review.claimed_by) return review.can_answer ? button("Claim", change(post)) : null;
  return review.claimed_by === session.identity || isAdmin() ? button("Release", change(remove)) : null;
}
