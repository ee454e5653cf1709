// Tangle.java's native method, which works for a while and calls back into Java.
#include <jni.h>

static __attribute__((noinline)) jlong native_work(unsigned long x)
{
	for (int i = 0; i < 3000; i++)
		x = x * 6364136223846793005 + (x >> 29);
	return (jlong)x;
}

JNIEXPORT jlong JNICALL Java_Tangle_outward(JNIEnv *jni, jclass class, jlong x)
{
	jmethodID inward = (*jni)->GetStaticMethodID(jni, class, "inward", "(J)J");
	return (*jni)->CallStaticLongMethod(jni, class, inward, native_work(x)) + 1;
}
