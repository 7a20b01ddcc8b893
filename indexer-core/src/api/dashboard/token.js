// The bearer token and its prompt.

let bearerToken = recall("sessionStorage", "token");

/** One prompt serves every request that waits. @type {Promise<void> | null} */
let tokenPrompt = null;

function currentToken() {
  return bearerToken;
}

/** @returns {Promise<void>} */
function askForToken() {
  tokenPrompt ??= new Promise((resolve) => {
    const dialog = /** @type {HTMLDialogElement} */ (byId("login"));
    const input = /** @type {HTMLInputElement} */ (byId("token"));
    byId("refused").hidden = !bearerToken;
    byId("login-form").onsubmit = (event) => {
      event.preventDefault();
      bearerToken = input.value.trim();
      remember("sessionStorage", "token", bearerToken);
      input.value = "";
      tokenPrompt = null;
      dialog.close();
      resolve();
    };
    // Nothing works without a token, so Escape must not leave a dead page.
    dialog.onclose = () => tokenPrompt && !dialog.open && dialog.showModal();
    dialog.showModal();
  });
  return tokenPrompt;
}
