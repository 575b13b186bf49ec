// What every page does.
import "./copying.js";
import "./header.js";
import "./live.js";
import { writeTimes } from "./times.js";

writeTimes(document);
setInterval(() => writeTimes(document, "ago"), 5000);
document.addEventListener("zonechange", () => writeTimes(document));
