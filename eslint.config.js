import js from "@eslint/js"
import { defineConfig } from "eslint/config"
import tseslint from "typescript-eslint"

export default defineConfig(
  { ignores: ["**/dist/", "docs/reference/", "docs/extracted/"] },
  js.configs.recommended,
  tseslint.configs.strict,
  {
    rules: {
      // `Effect<void, …>` and Effect's callbacks need `void` as a type argument.
      "@typescript-eslint/no-invalid-void-type": "off",
      "@typescript-eslint/no-unused-vars": ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }],
      "no-restricted-imports": ["error", { name: "effect", message: "Import by module: the barrel is slow to load." }],
      "no-restricted-syntax": [
        "error",
        {
          selector: "MemberExpression[object.name=/^(it|test|describe)$/][property.name=/^(skip|skipIf|runIf|todo)$/]",
          message: "No test is skipped: a missing tool fails the run."
        }
      ]
    }
  },
  {
    files: ["**/*.{js,mjs,cjs}"],
    languageOptions: { globals: { console: "readonly", module: "readonly", URL: "readonly" } }
  },
  {
    files: ["src/**/*.ts", "packages/*/src/**/*.ts"],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/consistent-type-imports": "error",
      "@typescript-eslint/explicit-module-boundary-types": "error",
      "@typescript-eslint/no-floating-promises": "error",
      "@typescript-eslint/no-misused-promises": "error",
      "@typescript-eslint/no-unsafe-argument": "error",
      "@typescript-eslint/no-unsafe-assignment": "error",
      "@typescript-eslint/no-unsafe-member-access": "error",
      "@typescript-eslint/no-unsafe-return": "error"
    }
  },
  {
    files: ["packages/core/src/**/*.ts"],
    rules: {
      "no-restricted-globals": ["error", "process", "Buffer", "fetch", "crypto", "setTimeout", "performance"],
      "no-restricted-properties": [
        "error",
        { object: "Date", property: "now", message: "The time is an input." },
        { object: "Math", property: "random", message: "Fresh ids are inputs." }
      ]
    }
  }
)
