// The page Studies: the dialogs that create a study.
import { CityMap } from "./city-map.js";
import { createElement, runExclusively } from "./dom.js";
import { makeUrl, postJson, RequestError, sendRequest } from "./requests.js";

const FIRST_TAB_PATH = document.querySelector("[data-first-tab]").dataset.firstTab;
const getElement = (id) => document.getElementById(id);

/** Call `createStudy(values)` when the dialog's form is submitted, and show its error in the dialog. */
function handleSubmission(dialog, createStudy) {
  const [form, notice] = [dialog.querySelector("form"), dialog.querySelector(".notice")];
  dialog.querySelector("[data-closes-dialog]").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => (notice.hidden = true));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    runExclusively(form.querySelector(".primary"), async () => {
      notice.hidden = true;
      try {
        await createStudy(Object.fromEntries(new FormData(form)));
      } catch (error) {
        if (!(error instanceof RequestError)) throw error;
        Object.assign(notice, { hidden: false, textContent: error.message });
      }
    });
  });
}

async function showImportSummary({ study, summary }) {
  const changes = summary.filter((line) => line.startsWith(" ")).map((line) => createElement("li", {}, line));
  getElement("summary-text").replaceChildren(createElement("p", {}, summary[0]), createElement("ul", {}, changes));
  getElement("summary-link").href = makeUrl(FIRST_TAB_PATH, { study });
  getElement("osm-dialog").close();
  getElement("summary-dialog").showModal();
  const map = new CityMap(getElement("summary-map"), { label: "Map of the town", showsNames: false });
  map.setGeometry(await postJson(makeUrl("/map", { study })));
}

for (const button of document.querySelectorAll("[data-template]")) {
  button.addEventListener("click", () => {
    const { template, description } = button.dataset;
    const { elements } = getElement("template-dialog").querySelector("form");
    elements.template.value = elements.name.value = template;
    getElement("template-title").textContent = `New study: ${button.textContent}`;
    getElement("template-description").textContent = description;
    getElement("template-dialog").showModal();
    elements.name.select();
  });
}
handleSubmission(getElement("template-dialog"), async (values) => {
  location.href = makeUrl(FIRST_TAB_PATH, await postJson("/studies/new", values));
});

getElement("open-osm-dialog").addEventListener("click", () => getElement("osm-dialog").showModal());
getElement("osm-file").addEventListener("change", ({ target }) => {
  getElement("osm-name").value ||= target.files[0]?.name.split(".")[0] ?? "";
});
handleSubmission(getElement("osm-dialog"), async ({ file, ...query }) => {
  const response = await sendRequest(makeUrl("/studies/osm", { ...query, file: file.name }), { method: "POST", body: file });
  await showImportSummary(await response.json());
});
getElement("summary-dialog").addEventListener("close", () => location.reload());
