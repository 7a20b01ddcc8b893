import js from "@eslint/js";
import typescript from "typescript-eslint";

const readonly = (names) => Object.fromEntries(names.map((name) => [name, "readonly"]));

export default [
  { ignores: ["**/vendor/*.js"] },
  js.configs.recommended,
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["**/*.ts"] })),
  {
    // TypeScript knows the browser's names, so it is the one to find undefined ones.
    files: ["**/*.js"],
    rules: {
      "no-undef": "off",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Chain data must stay text.",
        })),
      ],
    },
  },
  {
    // The browser's names are for the functions that run in the page.
    files: ["**/*.mjs"],
    languageOptions: { globals: readonly(["console", "process", "fetch", "URL", "document"]) },
  },
];
