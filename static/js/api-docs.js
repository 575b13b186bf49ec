// The API reference. With no validator, Swagger UI asks nothing of the internet.
const reference = document.getElementById("reference");
SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  syntaxHighlight: false, // it takes an element for every token of a long answer
});

// Swagger UI gives its menus no name, and no keyboard can scroll its answers.
new MutationObserver(() => {
  for (const menu of reference.querySelectorAll("[data-param-name] select:not([aria-label])")) {
    menu.ariaLabel = menu.closest("[data-param-name]").dataset.paramName;
  }
  for (const answer of reference.querySelectorAll("pre:not([tabindex])")) answer.tabIndex = 0;
}).observe(reference, { childList: true, subtree: true });

// Swagger UI's own dark theme is switched on by a class of the root element.
const root = document.documentElement;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function followTheme() {
  root.classList.toggle("dark-mode", root.dataset.theme ? root.dataset.theme === "dark" : systemIsDark.matches);
}

followTheme();
systemIsDark.addEventListener("change", followTheme);
new MutationObserver(followTheme).observe(root, { attributeFilter: ["data-theme"] });
