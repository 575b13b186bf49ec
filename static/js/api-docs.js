// The API reference. With no validator, Swagger UI asks nothing of the internet.
const reference = document.getElementById("reference");
SwaggerUIBundle({ domNode: reference, url: reference.dataset.schema, validatorUrl: null, defaultModelsExpandDepth: 0 });
