# The page's code goes into the executable as it is written, so building needs no Node.js.
set(web ${PROJECT_SOURCE_DIR}/web)
file(GLOB modules CONFIGURE_DEPENDS ${web}/*/*.js)
tare_embed(page_style ${web}/page.css)
tare_embed(page_loader ${web}/loader.js)
tare_embed(page_modules ${web}/main.js ${modules})
