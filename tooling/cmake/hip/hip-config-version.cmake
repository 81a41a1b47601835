# Any release is accepted. A name that these headers lack gives a clearer error than a number would.
set(PACKAGE_VERSION 5.7.0)
set(PACKAGE_VERSION_COMPATIBLE TRUE)
