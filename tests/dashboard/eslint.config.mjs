import js from "@eslint/js";
import typescript from "typescript-eslint";

const readonly = (names) => Object.fromEntries(names.map((name) => [name, "readonly"]));

export default [
  js.configs.recommended,
  ...typescript.configs.strict.map((config) => ({ ...config, files: ["**/*.ts"] })),
  {
    // These files are served as one script and share its scope. TypeScript sees them
    // together, so it is the one to find undefined names.
    files: ["**/*.js"],
    languageOptions: { sourceType: "script" },
    rules: {
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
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
