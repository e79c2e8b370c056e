# Bundles ui/ into ${page_folder}/main.js and main.css, which src/web/page.cpp embeds.
find_program(NPM npm REQUIRED)
set(ui ${PROJECT_SOURCE_DIR}/ui)
set(page_folder ${PROJECT_BINARY_DIR}/page)
set(page_files ${page_folder}/main.js ${page_folder}/main.css)
file(MAKE_DIRECTORY ${page_folder})
file(GLOB page_sources CONFIGURE_DEPENDS ${ui}/src/*)

add_custom_command(
  OUTPUT ${page_folder}/installed
  COMMAND ${CMAKE_COMMAND} -E copy ${ui}/package.json ${ui}/package-lock.json .
  COMMAND ${NPM} ci --omit=dev --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed
  DEPENDS ${ui}/package.json ${ui}/package-lock.json
  WORKING_DIRECTORY ${page_folder}
  COMMENT "Fetching esbuild and uPlot")
add_custom_command(
  OUTPUT ${page_files}
  COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${page_folder}/node_modules node_modules/.bin/esbuild ${ui}/src/main.ts --bundle
          --minify --target=es2020 --log-level=warning --outdir=.
          "--banner:js=/* With uPlot: MIT licence, copyright Leon Sorokin. */"
  DEPENDS ${page_folder}/installed ${page_sources}
  WORKING_DIRECTORY ${page_folder}
  COMMENT "Bundling the page"
  VERBATIM)
