import { call, keepProof } from "./api.js";

const problem = document.getElementById("problem");

document.getElementById("sign-in").addEventListener("submit", async (event) => {
  event.preventDefault();
  const token = encodeURIComponent(document.getElementById("token").value.trim().toWellFormed());
  try {
    keepProof((await call("POST", "/api/session", undefined, { Authorization: `Bearer ${token}` })).proof);
    if (location.pathname === "/login") location.replace("/");
    else location.reload();
  } catch (error) {
    problem.textContent = error.message;
  }
});
