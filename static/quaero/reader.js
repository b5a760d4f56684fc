// A long document comes in parts. If the place that the URL names has not come, ask for its part.
function openAtFragment() {
  const url = new URL(location);
  const id = new URLSearchParams(`id=${url.hash.slice(1).replace(/[+&]/g, encodeURIComponent)}`).get("id");
  const isWhole = !document.querySelector(".prose a.button");
  if (!id || isWhole || document.getElementById(id) || url.searchParams.get("at") === id) return;
  url.searchParams.delete("page");
  url.searchParams.delete("offset");
  url.searchParams.set("at", id);
  location.replace(url);
}

addEventListener("hashchange", openAtFragment);
openAtFragment();
