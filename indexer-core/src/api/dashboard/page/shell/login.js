// The prompt for the token. The page goes on polling behind it.

import { authorization, get, hasStatus, setToken } from "../api.js";
import { byId, setMessage } from "../dom.js";
import { OVERVIEW_PATH, checkHealth, describeFailure, watchHealth } from "./health.js";

export function startLogin() {
  const dialog = /** @type {HTMLDialogElement} */ (byId("login"));
  const input = /** @type {HTMLInputElement} */ (byId("token"));

  watchHealth(({ needsToken, isCurrent }) => {
    if (needsToken && !dialog.open) dialog.showModal();
    if (isCurrent) dialog.close();
  });

  byId("login-form").onsubmit = async (event) => {
    event.preventDefault();
    const token = input.value.trim();
    try {
      await get(OVERVIEW_PATH, {}, new AbortController().signal, authorization(token));
    } catch (error) {
      setMessage(
        byId("login-problem"),
        hasStatus(error, 401) ? "That token was refused" : describeFailure(error).cause,
      );
      input.select();
      return;
    }
    setToken(token);
    input.value = "";
    setMessage(byId("login-problem"), "");
    await checkHealth();
  };
}
