import { post } from "./api.js";

const form = document.querySelector("form");
form.onsubmit = async (event) => {
  event.preventDefault();
  try {
    await post("login", Object.fromEntries(new FormData(form)));
    location.replace(`./${location.hash}`);
  } catch (error) {
    Object.assign(form.querySelector("[role=alert]"), {
      hidden: false,
      textContent: error.message,
    });
  }
};
