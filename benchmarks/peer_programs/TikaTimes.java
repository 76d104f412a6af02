import java.nio.file.Path;
import java.util.List;
import org.apache.tika.io.TikaInputStream;
import org.apache.tika.metadata.Metadata;
import org.apache.tika.parser.AutoDetectParser;
import org.apache.tika.parser.ParseContext;
import org.apache.tika.parser.ocr.TesseractOCRConfig;
import org.apache.tika.parser.pdf.OcrConfig;
import org.apache.tika.parser.pdf.PDFParserConfig;
import org.apache.tika.sax.BodyContentHandler;

/** TikaTimes WARM_UP_FILE... -- FILE... prints the position and wall seconds of each file that gave text. */
public class TikaTimes {
    static final AutoDetectParser PARSER = new AutoDetectParser();

    public static void main(String[] arguments) {
        List<String> paths = List.of(arguments);
        int divide = paths.indexOf("--");
        paths.subList(0, divide).forEach(TikaTimes::givesText);
        for (int at = divide + 1; at < paths.size(); at++) {
            long started = System.nanoTime();
            if (givesText(paths.get(at))) {
                System.out.println("\ntimed " + (at - divide - 1) + " " + (System.nanoTime() - started) / 1e9);
            }
        }
    }

    static boolean givesText(String path) {
        OcrConfig ocr = new OcrConfig();
        ocr.setStrategy(OcrConfig.Strategy.NO_OCR);
        PDFParserConfig pdf = new PDFParserConfig();
        pdf.setOcr(ocr);
        TesseractOCRConfig tesseract = new TesseractOCRConfig();
        tesseract.setSkipOcr(true);
        ParseContext context = new ParseContext();
        context.set(PDFParserConfig.class, pdf);
        context.set(TesseractOCRConfig.class, tesseract);
        Metadata metadata = new Metadata();
        BodyContentHandler text = new BodyContentHandler(-1);
        try (TikaInputStream stream = TikaInputStream.get(Path.of(path), metadata)) {
            PARSER.parse(stream, text, metadata, context);
            return !text.toString().isBlank();
        } catch (Exception | StackOverflowError error) {
            return false;
        }
    }
}
