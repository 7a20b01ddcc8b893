// The tokens of a GraphQL document, which may be unfinished.

/** Comments, strings, names, numbers, and single marks. Commas count as white space. */
const TOKEN = /#.*|"""[\s\S]*?(?:"""|$)|"(?:\\.|[^"\\\n])*"?|\.\.\.|[\w.+-]+|[^\s,]/g;

/** @param {string} text */
export function tokensOf(text) {
  return [...text.matchAll(TOKEN)].map(([token]) => token).filter((token) => !token.startsWith("#"));
}

/**
 * Whether `text` ends inside a comment or a string.
 * @param {string} text
 */
export function endsInProse(text) {
  const last = [...text.matchAll(TOKEN)].at(-1);
  if (!last || last.index + last[0].length < text.length) return false;
  const [token] = last;
  return token.startsWith("#") || (token.startsWith('"') && !/^"(?:\\.|[^"\\])*"$|^"""[\s\S]*"""$/.test(token));
}

/**
 * Whether a definition of the document is a subscription.
 * @param {string} text
 */
export function isSubscription(text) {
  let depth = 0;
  return tokensOf(text).some((token, position, all) => {
    depth += Number(token === "{") - Number(token === "}");
    return token === "subscription" && depth === 0 && (position === 0 || all[position - 1] === "}");
  });
}
