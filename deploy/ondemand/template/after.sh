# shellcheck shell=bash
# OnDemand reads this once script.sh has started, and hands `password` to view.html.erb.
for _ in {1..120}; do
  password=$(sed -n '1s/.*#token=//p' link.txt)
  [[ -z $password ]] || break
  sleep 0.5
done
if [[ -z $password ]]; then
  echo "jobperf has not started; the lines above may say why." >&2
  clean_up 1
fi
